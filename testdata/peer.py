"""Print, as JSON, what transformers or sentence-transformers gives for the texts on standard input."""

import json
import sys

import torch
import transformers

task, name = sys.argv[1:]
texts = json.load(sys.stdin)
torch.set_grad_enabled(False)

if task == "sentence":
    from sentence_transformers import SentenceTransformer

    rows = SentenceTransformer(name).encode(texts, convert_to_tensor=True)
else:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    inputs = [tokenizer(text, return_tensors="pt", return_token_type_ids=False) for text in texts]
    if task == "mean":
        net = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
        rows = torch.cat([net(**i).last_hidden_state.mean(1) for i in inputs])
    else:
        net, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True
        )
        assert not loading["missing_keys"], loading
        rows = torch.cat([net(**i).logits for i in inputs])
print(json.dumps(rows.tolist()))
