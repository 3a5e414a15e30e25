"""Run by LeRobot's own Python: prints a dataset's frames, and the loss of a training step."""

import json
import sys

import torch
from lerobot.configs.types import FeatureType
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.datasets.utils import dataset_to_policy_features
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.act.processor_act import make_act_pre_post_processors

folder = sys.argv[1]
dataset = LeRobotDataset("local/test", folder, video_backend="pyav")
frames = []
for number in range(len(dataset)):
    frame = dataset[number]
    frame |= {key: frame[key].mean((1, 2)) * 255 for key in dataset.meta.video_keys}
    frames.append({key: own if key == "task" else own.tolist() for key, own in frame.items()})

features = dataset_to_policy_features(dataset.features)
actions = {key: each for key, each in features.items() if each.type is FeatureType.ACTION}
config = ACTConfig(
    input_features={key: each for key, each in features.items() if key not in actions},
    output_features=actions,
    chunk_size=4,
    n_action_steps=4,
    pretrained_backbone_weights=None,
    device="cpu",
)
steps = {"action": [step / dataset.fps for step in range(4)]}
chunks = LeRobotDataset("local/test", folder, [0], delta_timestamps=steps, video_backend="pyav")
batch = next(iter(torch.utils.data.DataLoader(chunks, 4, shuffle=True)))
prepare, _ = make_act_pre_post_processors(config, dataset.meta.stats)
loss, _ = ACTPolicy(config).forward(prepare(batch))
loss.backward()
print(json.dumps({"frames": frames, "loss": loss.item()}))
