package table

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// parquetCell spells a value of the given logical type, which may be nil.
func parquetCell(v parquet.Value, logical any) Cell {
	switch t := logical.(type) {
	case *format.DateType:
		return Cell{Text: time.Unix(int64(v.Int32())*24*60*60, 0).UTC().Format(time.DateOnly), Kind: Time}
	case *format.TimeType:
		return Cell{Text: instant(integer(v), t.Unit).Format(clockLayout), Kind: Time}
	case *format.TimestampType:
		if t.IsAdjustedToUTC {
			return Cell{Text: instant(v.Int64(), t.Unit).Format(time.RFC3339Nano), Kind: Time}
		}
		return Cell{Text: instant(v.Int64(), t.Unit).Format(dateTimeLayout), Kind: Time}
	case *format.DecimalType:
		return decimalCell(v, int(t.Scale))
	case *format.Float16Type:
		return floatCell(halfFloat(little.Uint16(v.ByteArray())), 32)
	case *format.UUIDType:
		b := v.ByteArray()
		return Cell{Text: fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])}
	case *format.IntType:
		if !t.IsSigned && v.Kind() == parquet.Int32 {
			return Cell{Text: strconv.FormatUint(uint64(v.Uint32()), 10), Kind: Number}
		} else if !t.IsSigned {
			return Cell{Text: strconv.FormatUint(v.Uint64(), 10), Kind: Number}
		}
	}
	switch v.Kind() {
	case parquet.Boolean:
		return Cell{Text: strconv.FormatBool(v.Boolean()), Kind: Bool}
	case parquet.Int32, parquet.Int64:
		return Cell{Text: strconv.FormatInt(integer(v), 10), Kind: Number}
	case parquet.Int96: // Spark's timestamp: nanoseconds, then a Julian day
		const unixDay = 2440588
		n := v.Int96()
		t := time.Unix((int64(n[2])-unixDay)*24*60*60, int64(n[1])<<32|int64(n[0]))
		return Cell{Text: t.UTC().Format(dateTimeLayout), Kind: Time}
	case parquet.Float:
		return floatCell(float64(v.Float()), 32)
	case parquet.Double:
		return floatCell(v.Double(), 64)
	}
	if utf8.Valid(v.ByteArray()) {
		return Cell{Text: string(v.ByteArray())}
	}
	return Cell{Text: base64.StdEncoding.EncodeToString(v.ByteArray())}
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func instant(count int64, unit format.TimeUnit) time.Time {
	tick := int64(unit.Value.Duration())
	perSecond := int64(time.Second) / tick
	return time.Unix(count/perSecond, count%perSecond*tick).UTC()
}

func halfFloat(bits uint16) float64 {
	sign, rest := uint32(bits&0x8000)<<16, uint32(bits&0x7fff)<<13
	if bits&0x7c00 == 0x7c00 { // infinite, or not a number
		return float64(math.Float32frombits(sign | 0x7f800000 | rest))
	}
	return float64(math.Float32frombits(sign|rest)) * 0x1p112 // the exponents' biases differ by 112
}

// floatCell treats what is not a number as jsonCell does.
func floatCell(x float64, bits int) Cell {
	switch {
	case math.IsNaN(x):
		return Cell{Kind: Null}
	case math.IsInf(x, 1):
		return Cell{Text: "Infinity"}
	case math.IsInf(x, -1):
		return Cell{Text: "-Infinity"}
	}
	return Cell{Text: formatFloat(x, bits), Kind: Number}
}

func decimalCell(v parquet.Value, scale int) Cell {
	n := new(big.Int)
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		n.SetInt64(integer(v))
	} else if b := v.ByteArray(); len(b) > 0 { // two's complement
		if n.SetBytes(b); b[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	}
	if scale < 0 || scale > 1000 {
		panic("a decimal has an impossible scale")
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return Cell{Text: new(big.Rat).SetFrac(n, unit).FloatString(scale), Kind: Number}
}
