"""The figures that the echocardiogram paper reports, to show beside ours."""

REPORTED_GAINS = {"wiener": 9.83, "gaussian": 9.39, "median": 8.56, "kuan": 6.98}
# Accuracy, sensitivity and specificity in percent, by the number of units.
REPORTED: dict[str, dict[int, tuple[float, ...]]] = {
    "prcnn": {50: (97, 94, 96), 100: (98, 96.5, 97.5), 150: (99, 97, 98), 200: (99.5, 95, 96)},
    "ann": {50: (71, 73, 73), 100: (74, 74, 73.5), 150: (76, 76, 75), 200: (77, 73, 74)},
    "dnn": {50: (84, 79, 80), 100: (86, 84, 82), 150: (87, 85, 84), 200: (86.5, 85, 86)},
}
# An SVM has no units, yet the paper lists one for each number. This is the best of them.
REPORTED_SVM = (90, 91, 91)


def reported(name: str) -> tuple[float, ...]:
    """For `svm` or `KIND-UNITS`. Empty if the paper has no such model."""
    kind, _, units = name.partition("-")
    return REPORTED[kind].get(int(units), ()) if units else REPORTED_SVM
