"""Reads two files from the cache as huggingface_hub sees it, and adds two.

Usage: peer.py REPO CACHED KNOWN_ABSENT TO_FETCH TO_FIND_ABSENT
"""

import contextlib
import sys

import huggingface_hub as hf
from huggingface_hub.errors import EntryNotFoundError

repo, cached, known_absent, to_fetch, to_find_absent = sys.argv[1:]

print(hf.hf_hub_download(repo, cached, local_files_only=True))
print(hf.try_to_load_from_cache(repo, known_absent) is hf._CACHED_NO_EXIST)
scan = hf.scan_cache_dir()
print(len(scan.repos), len(scan.warnings))

hf.hf_hub_download(repo, to_fetch)
with contextlib.suppress(EntryNotFoundError):
    hf.hf_hub_download(repo, to_find_absent)
