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
cksum gold.csv dev.csv posts.csv parts.csv >rows.new
cmp -s rows.new rows || rm -f {base,small,tiny}.model taught-{posts,parts}.csv
mv rows.new rows

train() {
  [ -f "$1.model" ] || ./sentiglot train -o "$1.model" --dev dev.csv --weight-column weight --class-weights none "${@:2}"
}
tune=(--recipe lora --epochs 1 --preparation "social,lowercase" --window 64)

train base gold.csv "${tune[@]}" --encoder sentence-transformers/LaBSE --description "$(cat gold.txt)"
for rows in posts parts; do
  [ -f "taught-$rows.csv" ] || ./sentiglot predict "$rows.csv" --model base.model -o "taught-$rows.csv"
done
train small gold.csv taught-posts.csv --soft-labels "${tune[@]}" \
  --encoder sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 --description "$(cat all.txt)"
train tiny gold.csv taught-posts.csv taught-parts.csv --soft-labels --recipe ngram --description "$(cat all.txt)"

for name in base small tiny; do
  cp "$name.model" "$models/$name/"
done
