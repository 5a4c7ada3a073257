"""Whether a device reads as well as the reference, though it may not read the same."""

from collections import Counter

from ocrserve.devices.qualification.quality import text_of
from ocrserve.devices.qualification.trial import Figures, Trial
from ocrserve.devices.samples import scanned_statement
from ocrserve.document.scoring import f1, numbers, words

# In DPI. Rounding shows first in the coarsest scans.
RESOLUTIONS = (75, 75, 90, 90, 110, 150)
# Of the least certain character. Below it, a difference is as likely the reference's mistake.
SURE = 0.95


def against_the_truth(trial: Trial) -> Figures:
    scans = [scanned_statement(seed, dpi) for seed, dpi in enumerate(RESOLUTIONS)]
    ours, theirs = (
        [(truth, text_of(reader.read(image))) for image, truth in scans]
        for reader in (trial.candidate, trial.reference)
    )
    scores = {count.__name__: [f1(theirs, count), f1(ours, count)] for count in (words, numbers)}
    trial.details["f1_of_reference_and_device"] = scores
    (word_loss, number_loss) = (reference - device for reference, device in scores.values())
    return {"word_f1_loss": word_loss, "number_f1_loss": number_loss}


def sure_numbers(trial: Trial) -> Figures:
    wanted = kept = 0
    for ours, theirs in trial.readings:
        sure = sum((numbers(word.text) for line in theirs for word in line.words if word.score >= SURE), Counter[str]())
        wanted += sure.total()
        kept += (sure & numbers(text_of(ours))).total()
    trial.details["sure_numbers"] = wanted
    return {"sure_numbers_kept": kept / wanted if wanted else 1}
