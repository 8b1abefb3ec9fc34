package sentiglot_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sentiglot/sentiglot"
	_ "github.com/sentiglot/sentiglot/models/small"
)

func Example() {
	ctx := context.Background()
	model, err := sentiglot.Open(ctx, "small")
	if err != nil {
		log.Fatal(err)
	}
	results, err := model.Predict(ctx, []string{"qué día tan awesome"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(results[0].Label, results[0].Probability("positive"))
}
