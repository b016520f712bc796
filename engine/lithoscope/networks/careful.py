"""The second stage: a head that decides from frozen DINOv2 features and draws from the pixels."""

from torch import Tensor, nn

from lithoscope.networks.dino import Dino
from lithoscope.networks.stage import Classifier, Stage, convolution, enlarged

FINE_WIDTHS = (16, 32, 48)  # at strides 2, 4 and 8
FEATURE_WIDTH = 128


class CarefulHead(Stage):
    """Gives logits at half the window's size.

    Its own branch on the pixels is too shallow to tell a crack from a joint, and so cannot learn
    one site by heart: it only places the edges of what the features recognise.
    """

    takes_features = True

    def __init__(self, class_count: int, feature_count: int) -> None:
        super().__init__()
        finest, middle, coarse = FINE_WIDTHS
        self.encoder = nn.ModuleList(
            convolution(inputs, outputs, 3, stride=2)
            for inputs, outputs in zip((3, *FINE_WIDTHS), FINE_WIDTHS, strict=False)
        )
        self.reduce = nn.Sequential(nn.Dropout2d(0.1), convolution(feature_count, FEATURE_WIDTH))
        self.context = convolution(FEATURE_WIDTH, FEATURE_WIDTH, 3)
        # A token knows where in its patch a line runs, so each quarter gets its own channels.
        self.narrow = nn.Sequential(convolution(FEATURE_WIDTH, 4 * coarse), nn.PixelShuffle(2))
        self.decoder = nn.ModuleList(
            [
                convolution(finest, finest, 3),
                nn.Sequential(convolution(middle, middle, 3), convolution(middle, finest)),
                nn.Sequential(convolution(coarse, coarse, 3), convolution(coarse, middle)),
            ]
        )
        self.classifier = Classifier(finest, FEATURE_WIDTH, class_count)

    def half_size_logits(self, *inputs: Tensor) -> Tensor:
        return self(*inputs)

    def forward(self, windows: Tensor, features: Tensor) -> Tensor:
        levels = []
        for stage in self.encoder:
            windows = stage(windows)
            levels.append(windows)
        deepest = self.reduce(features)
        deepest = deepest + self.context(deepest)
        drawn = self.decoder[2](self.narrow(deepest) + levels[2])
        for level in (1, 0):
            drawn = self.decoder[level](enlarged(drawn) + levels[level])
        return self.classifier(drawn, deepest)


class CarefulNetwork(nn.Module):
    def __init__(self, dino: Dino, head: CarefulHead) -> None:
        super().__init__()
        self.dino, self.head = dino, head

    def forward(self, windows: Tensor) -> Tensor:
        return self.head(windows, self.dino(windows))
