"""What a user does with fetched weights: load them into torchvision and score them."""

import torch
import torchvision
from safetensors.torch import load_file
from torchvision import transforms

NORMALISE = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


def plain_images(folder, side, resized=None):
    steps = [transforms.Resize(resized or side), transforms.CenterCrop(side), transforms.ToTensor()]
    return torchvision.datasets.ImageFolder(folder, transforms.Compose([*steps, NORMALISE]))


def accuracy_of(network, images):
    """Top-1, top-5 and the mean loss."""
    network.eval().to(memory_format=torch.channels_last)
    with torch.no_grad():
        logits = torch.cat([network(batch) for batch, _ in torch.utils.data.DataLoader(images, 50)])
    labels = torch.tensor(images.targets)
    hits = logits.topk(min(5, logits.shape[1])).indices == labels[:, None]
    loss = torch.nn.functional.cross_entropy(logits, labels).item()
    return hits[:, 0].sum().item() / len(labels), hits.sum().item() / len(labels), loss


def score(weights_file, images, model="resnet18"):
    network = torchvision.models.get_model(model, num_classes=len(images.classes))
    network.load_state_dict(load_file(weights_file))
    return accuracy_of(network, images)
