"""Trains a convolutional network on images that two DataLoader workers augment."""

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Images(Dataset):
    def __init__(self, count):
        self.images = torch.randint(0, 256, (count, 3, 40, 40), dtype=torch.uint8)
        self.labels = torch.randint(0, 10, (count,))

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        top, left = torch.randint(0, 9, (2,)).tolist()
        image = self.images[index, :, top : top + 32, left : left + 32].float() / 255
        return image.flip(2) + 0.05 * torch.randn_like(image), self.labels[index]


if __name__ == "__main__":
    torch.manual_seed(0)
    loader = DataLoader(Images(3000), batch_size=128, shuffle=True, num_workers=2)
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(16 * 15 * 15, 10)
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for epoch in range(2):
        for images, labels in loader:
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
        print(epoch, loss.item())
