"""Calls the server at argv[1] through huggingface_hub, and prints what it got."""

import json
import sys

from huggingface_hub import InferenceClient
from huggingface_hub.errors import HfHubHTTPError

url, text = sys.argv[1:]
root = InferenceClient(base_url=url, api_key="secret")
named = InferenceClient(model=url + "/models/some/model", api_key="secret")

# The client has these two calls only for a provider that is named.
endpoint = InferenceClient(model=url + "/models/some/model", provider="hf-inference", api_key="secret")
assert endpoint.health_check() and endpoint.health_check(url)
assert endpoint.get_endpoint_info()["model_type"]["classifier"]["label2id"]["positive"] == 2

try:
    InferenceClient(model=url, api_key="wrong").text_classification(text)
except HfHubHTTPError as error:
    refusal = str(error)

print(json.dumps({
    "all": [root.text_classification(text), named.text_classification(text)],
    "top": named.text_classification(text, top_k=1, function_to_apply="softmax"),
    "vectors": root.feature_extraction([text], model=url + "/embed", normalize=False, truncate=True).tolist(),
    "refusal": refusal,
}))
