#!/usr/bin/env bash
# Trains the three ready models. Run it from the project's root:
#   models/make.sh [-without umsab,tass] [-data FOLDER] [-share N]
# With -share 0.01 it is a trial, whose models stay in WORK.
# It needs Debian's wamerican, wbrazilian, wfrench, witalian, wngerman and wspanish.
# A run that is stopped goes on from its last step, with the files in WORK.
set -euo pipefail
work=${WORK:-dist/models}
mkdir -p "$work"
go build -o "$work" ./cmd/sentiglot ./models/blend
go run ./models/gather -o "$work" "$@"
models=$PWD/models
cd "$work"

# Steps that were done on other rows, or in another way, are not done.
cksum {gold,more,dev,facts,written,{,few-,later-}posts,parts}.csv {gold,pool}.txt "$models/make.sh" >rows.new
cmp -s rows.new rows || rm -f {teacher,base1,small1,base,small,tiny}.model ./*-by-*.csv
mv rows.new rows

# train NAME ARGUMENTS... writes NAME.model, and label ROWS NAME writes ROWS-by-NAME.csv.
train() {
  [ -f "$1.model" ] || ./sentiglot train -o "$1.model" --dev dev.csv --weight-column weight "${@:2}"
}
label() {
  [ -f "$1-by-$2.csv" ] || ./sentiglot predict "$1.csv" --model "$2.model" -o "$1-by-$2.csv"
}
lora=(--recipe lora --epochs 1 --preparation "social,lowercase" --window 64)
credits=$(cat gold.txt; echo; cat pool.txt)

# The first round. Where classes count equally, too few texts are called neutral.
train teacher gold.csv "${lora[@]}" --class-weights none --encoder sentence-transformers/LaBSE --description "$(cat gold.txt)"
train base1 again.csv facts.csv "${lora[@]}" --class-weights neutral=1.35 --model teacher.model --lr 1e-4 --dev some-dev.csv \
  --description "some of those rows again, and model-written and model-labelled facts"
label posts teacher
train small1 gold.csv facts.csv posts-by-teacher.csv --soft-labels "${lora[@]}" --class-weights neutral=1.35 \
  --encoder sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 --description "$credits"
label parts teacher
train tiny gold.csv facts.csv {posts,parts}-by-teacher.csv --soft-labels --recipe ngram --class-weights none --description "$credits"

# The second. base1 and small1 are better together than either is alone, and each goes on from there.
label few-posts base1
label few-posts small1
./blend few-posts-by-{base1,small1}.csv >few-posts-blended.csv
again=(--soft-labels "${lora[@]}" --seed 1)
train base more.csv few-posts-blended.csv "${again[@]}" --class-weights neutral=1.25 --model base1.model --lr 3e-4 \
  --description "$(echo "those corpora again, and"; cat pool.txt)"
label later-posts base
./blend later-posts-by-base.csv >later-posts-blended.csv
train small more.csv written.csv {few,later}-posts-blended.csv "${again[@]}" --class-weights neutral=1.15 --model small1.model --lr 5e-4 \
  --description "those corpora again"

[[ "$*" != *-share* ]] || exit 0
for name in base small tiny; do
  cp "$name.model" "$models/$name/"
done
