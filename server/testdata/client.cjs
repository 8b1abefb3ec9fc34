// Calls the server at argv[2] through huggingface.js, and prints what it got.
const { InferenceClient } = require("@huggingface/inference");

const [url, inputs] = process.argv.slice(2);
const at = (path, key = "secret") => new InferenceClient(key, { endpointUrl: url + path });

(async () => console.log(JSON.stringify({
  all: [await at("").textClassification({ inputs }), await at("/models/some/model").textClassification({ inputs })],
  top: await at("/models/some/model").textClassification({ inputs, parameters: { top_k: 1, function_to_apply: "softmax" } }),
  vectors: await at("/embed").featureExtraction({ inputs: [inputs], normalize: false, truncate: true }),
  refusal: await at("", "wrong").textClassification({ inputs }).catch(error => error.message),
})))();
