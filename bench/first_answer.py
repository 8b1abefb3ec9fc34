"""Classify one text with transformers, from its cache: first_answer.py ENCODER TEXT."""

import sys

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

encoder, text = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(encoder, local_files_only=True)
net = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=3, local_files_only=True)
with torch.inference_mode():
    print(net(**tokenizer(text, return_tensors="pt")).logits)
