#!/usr/bin/env bash
# Measures what training reaches with default settings. Run it from the project's root:
#   bench/quality.sh umsab | few-labels
set -euo pipefail
data=../shared/data/sentiment
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work" ./cmd/sentiglot

quietly() { "$work/sentiglot" "$@" 2>"$work/log" || { cat "$work/log" >&2; return 1; }; }

# Prints a model's macro-F1 on each file and, for several, their mean.
score() {
  quietly eval --model "$@" --by file --json | python3 -c '
import json, sys
f1 = [100 * group["macro_f1"] for group in json.load(sys.stdin)["groups"]]
print(*(f"{x:.1f}" for x in f1), f"mean {sum(f1) / len(f1):.1f}" if f1[1:] else "")'
}

on_umsab() {
  quietly train "$data"/umsab/*.train.tsv.gz --recipe "$1" -o "$work/umsab" \
    --encoder sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 "${@:2}" >/dev/null
}

case ${1:-} in
umsab)
  for recipe in finetune "lora --precision bf16" head; do
    # shellcheck disable=SC2086
    on_umsab $recipe
    echo "$recipe: $(score "$work/umsab" "$data"/umsab/*.test.tsv.gz)"
  done
  ;;
few-labels)
  on_umsab lora --precision bf16
  for corpus in parlasent/sl wccrs-hotels/pl rusentitweet/ru afrisenti/pt sentimix/en-hi; do
    line="$corpus: at first $(score "$work/umsab" "$data/$corpus.test.tsv.gz")"
    for rows in 200 2000; do
      gzip -dc "$data/$corpus.train.tsv.gz" | python3 -c '
import random, sys
header, *rows = sys.stdin.buffer.readlines()
sys.stdout.buffer.writelines([header, *random.Random(0).sample(rows, int(sys.argv[1]))])' "$rows" >"$work/rows.tsv"
      quietly train "$work/rows.tsv" --quotes no --model "$work/umsab" -o "$work/model" >/dev/null
      line+=" with $rows rows $(score "$work/model" "$data/$corpus.test.tsv.gz")"
    done
    echo "$line"
  done
  ;;
*)
  echo "usage: $0 umsab | few-labels" >&2
  exit 2
  ;;
esac
