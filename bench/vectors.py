"""Trains word vectors with fastText or gensim, at fastText's defaults, and saves them.

usage: vectors.py fasttext|gensim skipgram|cbow CORPUS OUT.bin|OUT.vec EPOCHS THREADS
"""

import sys


def with_fasttext(method: str, corpus: str, out: str, epochs: int, threads: int) -> None:
    import fasttext

    model = fasttext.train_unsupervised(corpus, model=method, epoch=epochs, thread=threads, verbose=0)
    if out.endswith(".bin"):
        model.save_model(out)
        return
    line = "%s" + " %.5g" * model.get_dimension() + "\n"
    with open(out, "w", encoding="utf-8") as text:
        print(len(model.words), model.get_dimension(), file=text)
        text.writelines(line % (word, *model[word].tolist()) for word in model.words)


def with_gensim(method: str, corpus: str, out: str, epochs: int, threads: int) -> None:
    from gensim.models.fasttext import FastText, save_facebook_model

    model = FastText(
        corpus_file=corpus,
        sg=int(method == "skipgram"),
        epochs=epochs,
        workers=threads,
        alpha=0.05,
        sample=1e-4,
        ns_exponent=0.5,
    )
    if out.endswith(".bin"):
        save_facebook_model(model, out)
    else:
        model.wv.save_word2vec_format(out)


if __name__ == "__main__":
    train = {"fasttext": with_fasttext, "gensim": with_gensim}[sys.argv[1]]
    train(sys.argv[2], sys.argv[3], sys.argv[4], int(sys.argv[5]), int(sys.argv[6]))
