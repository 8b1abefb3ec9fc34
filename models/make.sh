#!/usr/bin/env bash
# Trains the three ready models. Run it from the project's root:
#   models/make.sh [-without umsab,tass] [-data FOLDER]
# It needs Debian's wamerican, wbrazilian, wfrench, witalian, wngerman and wspanish.
# A run that is stopped goes on from its last step, with the files in WORK.
set -euo pipefail
work=${WORK:-dist/models}
mkdir -p "$work"
go build -o "$work" ./cmd/sentiglot
go run ./models/gather -o "$work" "$@"
models=$PWD/models
cd "$work"

# Steps that were done on other rows are not done.
cksum {gold,dev,facts,posts,parts}.csv >rows.new
cmp -s rows.new rows || rm -f {teacher,base,small,tiny}.model taught-{posts,parts}.csv
mv rows.new rows

train() {
  [ -f "$1.model" ] || ./sentiglot train -o "$1.model" --weight-column weight "${@:2}"
}
lora=(--recipe lora --epochs 1 --preparation "social,lowercase" --window 64)
# With equal weights, too few texts are called neutral.
weights=(--class-weights neutral=1.35)

train teacher gold.csv --dev dev.csv "${lora[@]}" --class-weights none --encoder sentence-transformers/LaBSE --description "$(cat gold.txt)"
train base again.csv facts.csv --dev some-dev.csv "${lora[@]}" "${weights[@]}" --model teacher.model --lr 1e-4 \
  --description "some of those rows again, and model-written and model-labelled facts"
for rows in posts parts; do
  [ -f "taught-$rows.csv" ] || ./sentiglot predict "$rows.csv" --model teacher.model -o "taught-$rows.csv"
done
students=(gold.csv facts.csv taught-posts.csv --soft-labels --dev dev.csv --description "$(cat all.txt)")
train small "${students[@]}" "${lora[@]}" "${weights[@]}" --encoder sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
train tiny "${students[@]}" taught-parts.csv --recipe ngram --class-weights none

for name in base small tiny; do
  cp "$name.model" "$models/$name/"
done
