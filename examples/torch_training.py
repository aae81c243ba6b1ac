"""A PyTorch training loop with DataLoader workers, marked with phases and a gauge.

    python examples/torch_training.py

It records itself. Under `jobgauge run`, the same phases reach that report too.
"""

import torch
from torch.utils.data import DataLoader, TensorDataset

import jobgauge

EPOCHS = 3
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@jobgauge.phase("prepare")
def prepare() -> DataLoader:
    features = torch.randn(32_768, 512)
    labels = features[:, :10].argmax(dim=1)
    return DataLoader(TensorDataset(features, labels), batch_size=256, shuffle=True, num_workers=2)


def train(batches: DataLoader) -> None:
    layers = [torch.nn.Linear(512, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10)]
    model = torch.nn.Sequential(*layers).to(DEVICE)
    optimiser = torch.optim.Adam(model.parameters())
    for epoch in range(EPOCHS):
        with jobgauge.phase("epoch", number=epoch):
            for features, labels in batches:
                with jobgauge.phase("step"):
                    guesses = model(features.to(DEVICE))
                    loss = torch.nn.functional.cross_entropy(guesses, labels.to(DEVICE))
                    optimiser.zero_grad()
                    loss.backward()
                    optimiser.step()
                jobgauge.gauge("loss", loss.item())


def main() -> None:
    with jobgauge.track() as run:
        train(prepare())
    for phase in run.summary()["phases"]:
        print(
            f"{phase['name']:8} {phase['count']:4} calls {phase['wall_seconds']:6.2f} s "
            f"{phase['peak_memory_bytes'] / 2**20:6.0f} MiB"
        )
    print(f"`jobgauge report {run.path}` tells more.")


if __name__ == "__main__":
    main()
