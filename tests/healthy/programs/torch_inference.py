"""Embeds sequences with a transformer, and saves the embeddings."""

import torch
from torch import nn

torch.manual_seed(0)
layer = nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
model = nn.Sequential(nn.Embedding(30_000, 256), nn.TransformerEncoder(layer, 4)).eval()
tokens = torch.randint(0, 30_000, (256, 128))

with torch.inference_mode():
    embeddings = torch.cat([model(batch).mean(1) for batch in tokens.split(16)])
torch.save(embeddings, "embeddings.pt")
