"""Writes a seeded classifier in each layout that checkpoints have had, as subfolders of argv[1].

Prints, as JSON, the ids and logits that transformers gives from each folder for
the texts on standard input. argv[2] is a SentencePiece model of type unigram.
"""

import json
import shutil
import sys
from pathlib import Path

import torch
import transformers
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer

root, texts = Path(sys.argv[1]), json.load(sys.stdin)
torch.set_grad_enabled(False)
transformers.logging.disable_progress_bar()
# As transformers calls it, torch.load refuses the older form. The files are the ones made here.
torch.load = lambda *args, load=torch.load, **options: load(*args, **options | {"weights_only": False})


def vocab_txt(folder):
    learner = BertWordPieceTokenizer(lowercase=False)
    learner.train_from_iterator(texts, vocab_size=900, show_progress=False)
    learner.save_model(str(folder))
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false}')


def vocab_json(folder):
    learner = ByteLevelBPETokenizer()
    learner.train_from_iterator(texts, vocab_size=900, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"], show_progress=False)
    learner.save_model(str(folder))


def sentencepiece(folder):
    shutil.copy(sys.argv[2], folder / "sentencepiece.bpe.model")


def pickled(change=lambda name, tensor: (name, tensor), shards=1, **options):
    """Saves as transformers did before safetensors, which it no longer can."""

    def save(net, folder):
        net.config.architectures = [type(net).__name__]
        net.config.save_pretrained(folder)
        state = net.state_dict()
        for name in list(state):
            new_name, tensor = change(name, state.pop(name))
            state[new_name] = tensor
        state[net.base_model_prefix + ".embeddings.position_ids"] = torch.arange(net.config.max_position_embeddings).expand(1, -1)
        if shards == 1:
            return torch.save(state, folder / "pytorch_model.bin", **options)
        index = {name: f"pytorch_model-{i % shards + 1:05}-of-{shards:05}.bin" for i, name in enumerate(state)}
        for file in set(index.values()):
            torch.save({name: state[name] for name in state if index[name] == file}, folder / file, **options)
        (folder / "pytorch_model.bin.index.json").write_text(json.dumps({"metadata": {}, "weight_map": index}))

    return save


def from_tensorflow(name, tensor):
    name = name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta")
    return name, tensor.T.contiguous().T if tensor.dim() == 2 else tensor


def safetensors(dtype=torch.float32, **options):
    return lambda net, folder: net.to(dtype).save_pretrained(folder, **options)


wide = {"hidden_size": 1024, "intermediate_size": 4096, "num_attention_heads": 16, "num_hidden_layers": 1, "initializer_range": 0.02}
layouts = {
    "legacy pickle, gamma and beta, transposed, vocab.txt": ("bert", vocab_txt, pickled(from_tensorflow, _use_new_zipfile_serialization=False), {}),
    "zip pickle, sentencepiece": ("xlm-roberta", sentencepiece, pickled(), {}),
    "float16 pickle in shards, sentencepiece": ("camembert", sentencepiece, pickled(lambda n, t: (n, t.half()), shards=3), {}),
    "bfloat16 pickle, vocab.json": ("roberta", vocab_json, pickled(lambda n, t: (n, t.bfloat16())), {}),
    "bfloat16 in shards": ("bert", vocab_txt, safetensors(torch.bfloat16, max_shard_size="20KB"), {}),
    "float16, 1024 wide": ("roberta", vocab_json, safetensors(torch.float16), wide),
}
answers = {}
for name, (kind, tokenizer, save, changes) in layouts.items():
    folder = root / name
    folder.mkdir()
    tokenizer(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "num_hidden_layers": 2, "initializer_range": 0.2} | changes
    config = transformers.AutoConfig.for_model(kind, vocab_size=2100, num_labels=3, **sizes)
    torch.manual_seed(1)
    net = transformers.AutoModelForSequenceClassification.from_config(config)
    for p in net.parameters():  # so that a bias or a gain that is left out shows
        p += torch.randn_like(p) * config.initializer_range
    save(net, folder)

    net, loading = transformers.AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    assert not loading["missing_keys"], loading
    ids = transformers.AutoTokenizer.from_pretrained(folder)(texts)["input_ids"]
    answers[name] = {"ids": ids, "logits": [net(torch.tensor([row])).logits[0].tolist() for row in ids[:8]]}
print(json.dumps(answers))
