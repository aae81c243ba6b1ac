"""Trains a small network with Adam, and saves a checkpoint after each epoch."""

import torch
from torch import nn

torch.manual_seed(0)
X = torch.randn(16_384, 256)
y = (X @ torch.randn(256, 10)).argmax(1)
model = nn.Sequential(
    nn.Linear(256, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 10)
)
optimizer = torch.optim.Adam(model.parameters())

for epoch in range(3):
    for batch in torch.randperm(len(X)).split(512):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(X[batch]), y[batch])
        loss.backward()
        optimizer.step()
    torch.save(model.state_dict(), "checkpoint.pt")
    print(epoch, loss.item())
