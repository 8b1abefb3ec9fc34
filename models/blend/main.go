// Command blend reads files in which several models scored the same rows, and
// writes those rows with the mean of their probabilities. A row's label, if it has
// one, counts as one more model. See ../make.sh.
package main

import (
	"encoding/csv"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"
)

func main() {
	log.SetFlags(0)
	var tables [][][]string
	for _, path := range os.Args[1:] {
		file, err := os.ReadFile(path)
		if err != nil {
			log.Fatal(err)
		}
		records, err := csv.NewReader(strings.NewReader(string(file))).ReadAll()
		if err != nil {
			log.Fatal(path, ": ", err)
		}
		tables = append(tables, records)
	}
	if err := blend(tables); err != nil {
		log.Fatal(err)
	}
	if err := csv.NewWriter(os.Stdout).WriteAll(tables[0]); err != nil {
		log.Fatal(err)
	}
}

// blend puts the means into the first table.
func blend(tables [][][]string) error {
	header := tables[0][0]
	label, text := slices.Index(header, "label"), slices.Index(header, "text")
	for n, table := range tables {
		if !slices.Equal(table[0], header) || !slices.EqualFunc(table, tables[0], func(a, b []string) bool { return a[text] == b[text] }) {
			return fmt.Errorf("file %d has other columns or texts than the first", n+1)
		}
	}
	for column, name := range header {
		class, ok := strings.CutPrefix(name, "p_")
		if !ok {
			continue
		}
		for i, row := range tables[0][1:] {
			var sum, votes float64
			for _, table := range tables {
				if p, err := strconv.ParseFloat(table[i+1][column], 64); err == nil {
					sum, votes = sum+p, votes+1
				}
			}
			if row[label] != "" {
				votes++
			}
			if row[label] == class {
				sum++
			}
			if votes > 0 {
				row[column] = strconv.FormatFloat(sum/votes, 'f', 6, 64)
			}
		}
	}
	return nil
}
