"""Save a one-layer classifier on 64 columns of an encoder's word table: narrow.py ENCODER FOLDER."""

import sys

import torch
from transformers import (
    AutoModel,
    AutoTokenizer,
    BertConfig,
    BertForSequenceClassification,
)

encoder, folder = sys.argv[1:]
torch.manual_seed(0)
words = AutoModel.from_pretrained(encoder).get_input_embeddings().weight.data[:, :64]
config = BertConfig(
    vocab_size=len(words), hidden_size=64, num_hidden_layers=1, num_attention_heads=2, intermediate_size=128,
    initializer_range=0.1, id2label=dict(enumerate(["negative", "neutral", "positive"])),
)
narrow = BertForSequenceClassification(config)
narrow.get_input_embeddings().weight.data.copy_(words)
narrow.save_pretrained(folder)
AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
