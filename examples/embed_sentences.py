import torch
from transformers import AutoModel, AutoTokenizer

name = "sentence-transformers/all-MiniLM-L6-v2"
model = AutoModel.from_pretrained(name)
model.compile(backend="tenon", options={"freeze": True})
sentences = ["A cat sat on the mat.", "A kitten rests on a rug.", "Interest rates rose."]
tokens = AutoTokenizer.from_pretrained(name)(sentences, padding=True, return_tensors="pt")
with torch.no_grad():
    words = model(**tokens).last_hidden_state * tokens.attention_mask[..., None]
print(torch.cosine_similarity(words.sum(1)[:1], words.sum(1)[1:]))
