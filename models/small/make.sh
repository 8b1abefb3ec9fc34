#!/usr/bin/env bash
# Trains small.model. Run it from the project's root.
set -euo pipefail
go run ./cmd/sentiglot train ../shared/data/sentiment/umsab/*.train.tsv.gz --recipe lora -o models/small/small.model \
  --encoder sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 \
  --description "Tweets in Arabic, English, French, German, romanised Hindi, Italian, Portuguese and Spanish: the training splits of UMSAB (Barbieri, Espinosa-Anke and Camacho-Collados 2022). It defers to the terms of the sets that it was made from, and of Twitter."
