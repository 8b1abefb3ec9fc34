"""Save an encoder under a seeded three-class head: with_head.py ENCODER FOLDER."""

import sys

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

encoder, folder = sys.argv[1:]
torch.manual_seed(0)
AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=3).save_pretrained(folder)
AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
