"""Underwater augmentation inside a training loop, and a corpus in shards. Usage: ml_engineer.py OUT"""

import sys
from pathlib import Path

import torch

import uwsynth as uw
from uwsynth.nn import RandomUnderwater

source = uw.open_source(Path(__file__).with_name("rgbd"))
device = "cuda" if torch.cuda.is_available() else "cpu"
frames = [scene for scene in source if scene.rgb.shape[:2] == (480, 640)]
rgb = torch.stack([torch.tensor(scene.rgb).permute(2, 0, 1) for scene in frames]).to(device)
depth_m = torch.stack([torch.tensor(scene.depth_m) for scene in frames]).to(device)

augment, model = RandomUnderwater("field"), torch.nn.Conv2d(3, 3, 1).to(device)
optimiser = torch.optim.Adam(model.parameters(), 0.05)
for step in range(10):
    underwater, clear = augment(rgb, depth_m)
    loss = (model(underwater) - clear).abs().mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    print(f"step {step}: loss {loss.item():.3f}")

# On a cluster, each job of an array runs one of these.
for shard in range(2):
    uw.build_corpus(source, sys.argv[1], count=24, image_format="jpg", shard=(shard, 2))
print(uw.verify_corpus(sys.argv[1]))
