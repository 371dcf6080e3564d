"""Reads gpu_bench's lines, times the same work in eager PyTorch on CUDA, and prints both as a table.

Both sides are float32 with TF32 off, and are timed on the host from the call to the finished result.
"""

import functools
import statistics
import sys
import time
from typing import Callable

import torch
import torch.nn.functional as F

Step = Callable[[], torch.Tensor]
BIG = (64, 16, 64, 64, 32)


def on_noise(op: Callable[..., torch.Tensor], *shapes: tuple[int, ...]) -> Callable[[], Step]:
    return lambda: functools.partial(op, *(torch.rand(shape, device="cuda") * 2 - 1 for shape in shapes))


def chain(x: torch.Tensor) -> torch.Tensor:
    return x.mul(1.5).add(0.25).square().sub(x).abs().relu()


def mobilenet(batch: int) -> Step:
    """From images on the host to logits on the host, with batch normalisation folded as it is for Pentad."""
    import torchvision
    from torch.fx.experimental.optimization import fuse

    model = fuse(torchvision.models.mobilenet_v2().eval()).cuda()
    images = torch.rand(batch, 3, 224, 224)
    return lambda: model(images.cuda()).cpu()


# Each is made only when its turn comes. Convolutions have PyTorch's own layout, with channels first.
IMAGES, FILTER = (32, 128, 56, 56), (128, 128, 3, 3)
WORKLOADS = {
    "square": on_noise(torch.square, BIG),
    "transpose": on_noise(lambda x: x.permute(0, 4, 1, 2, 3).contiguous(), BIG),
    "pad": on_noise(lambda x: F.pad(x, (0, 0, 1, 1, 1, 1, 1, 1)), BIG),
    "tile": on_noise(lambda x: x.repeat(1, 1, 2, 1, 1), BIG),
    "reverse": on_noise(lambda x: x.flip(1, 3), BIG),
    "slice": on_noise(lambda x: x[:, 1:, 1:, 1:].contiguous(), BIG),
    "mean": on_noise(lambda x: x.mean((1, 2, 3)), BIG),
    "chain": on_noise(chain, BIG),
    "chain, small": on_noise(chain, (8, 16, 64, 64, 32)),
    "softmax": on_noise(lambda x: x.softmax(-1), (32768, 1024)),
    "max pool": on_noise(lambda x: F.max_pool2d(x, 2), (64, 64, 112, 112)),
    "matmul 4096": on_noise(torch.matmul, (4096, 4096), (4096, 4096)),
    "matmul 1024": on_noise(torch.matmul, (1024, 1024), (1024, 1024)),
    "conv 3x3": on_noise(lambda x, w: F.conv2d(x, w, padding=1), IMAGES, FILTER),
    "conv 3x3 input gradient": on_noise(
        lambda dy, w: torch.nn.grad.conv2d_input(IMAGES, w, dy, padding=1), IMAGES, FILTER
    ),
    "conv 3x3 filter gradient": on_noise(
        lambda x, dy: torch.nn.grad.conv2d_weight(x, FILTER, dy, padding=1), IMAGES, IMAGES
    ),
    "conv 3x3x3": on_noise(lambda x, w: F.conv3d(x, w, padding=1), (4, 64, 32, 32, 32), (64, 64, 3, 3, 3)),
    "depthwise 3x3": on_noise(lambda x, w: F.conv2d(x, w, padding=1, groups=96), (32, 96, 112, 112), (96, 1, 3, 3)),
    "MobileNetV2": lambda: mobilenet(1),
    "MobileNetV2 x32": lambda: mobilenet(32),
}
BOUND_BY_MEMORY = {"square", "transpose", "pad", "tile", "reverse", "slice", "mean", "chain"}


def median_milliseconds(step: Step, warm_ups: int = 5, runs: int = 31) -> float:
    times = []
    for _ in range(warm_ups + runs):
        torch.cuda.synchronize()
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[warm_ups:])


def bytes_moved(name: str, step: Step) -> int:
    """Each word that the result depends on is read once, and each word of it is written once."""
    written = step().nbytes
    return written + (written if name == "slice" else 4 * torch.Size(BIG).numel())


@torch.inference_mode()
def main() -> None:
    ours = [line.rstrip("\n").split("\t") for line in sys.stdin]
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    copy = on_noise(torch.Tensor.copy_, BIG, BIG)()
    copy_rate = bytes_moved("copy", copy) / median_milliseconds(copy)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}: a copy moves {copy_rate / 1e6:.0f} GB/s\n")
    print("| Workload | Pentad, ms | Its kernels, ms | PyTorch, ms | Speed against PyTorch | Of copy bandwidth |")
    print("| --- | --: | --: | --: | --: | --: |")
    for name, total, kernels in ours:
        step = WORKLOADS[name]()
        theirs = median_milliseconds(step)
        share = f"{bytes_moved(name, step) / float(total) / copy_rate:.0%}" if name in BOUND_BY_MEMORY else ""
        print(
            f"| {name} | {float(total):.3f} | {float(kernels):.3f} | {theirs:.3f} "
            f"| {theirs / float(total):.2f}x | {share} |"
        )


if __name__ == "__main__":
    main()
