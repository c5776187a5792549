"""Three galleries of real syllables, words and photographs.

They are made from Debian's fonts-nanum, fonts-unfonts-core, wamerican-huge and
lomiri-wallpapers-16.04, installed or unpacked so that `share` stands for /usr/share.
"""

from zlib import crc32

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy.ndimage import gaussian_filter, map_coordinates

from training.identities import unit

PROBES = 3000
REFERENCES = 20_001


def _syllables(rng, share):
    """All 11,172 Hangul syllables as blurred pixels, in one font against another."""
    letters = [chr(0xAC00 + code) for code in rng.permutation(11_172)]

    def pixels(name, letters):
        font = ImageFont.truetype(share / "fonts/truetype" / name, 40)
        images = []
        for letter in letters:
            image = Image.new("L", (64, 64))
            ImageDraw.Draw(image).text((8, 4), letter, 255, font)
            images.append(np.asarray(image.crop(image.getbbox()).resize((20, 20)), "f4"))
        blurred = gaussian_filter(np.array(images), (0, 0.7, 0.7)).reshape(len(images), -1)
        return blurred - blurred.mean(axis=0)

    probes = pixels("unfonts-core/UnDotum.ttf", letters[:PROBES])
    return probes, pixels("nanum/NanumGothic.ttf", letters)


def _words(rng, share):
    """Hashed pairs and triples of letters. A probe has two typing errors."""
    words = (share / "dict/american-english-huge").read_text(encoding="utf-8").split()
    words = [word for word in words if word.isalpha() and word.islower() and len(word) > 5]
    words = rng.choice(words, REFERENCES, replace=False).tolist()

    def mistyped(word):
        for _ in range(2):
            place = rng.integers(len(word))
            letter = chr(rng.integers(ord("a"), ord("z") + 1))
            inserted = word[:place] + letter + word[place:]
            replaced = word[:place] + letter + word[place + 1 :]
            deleted = word[:place] + word[place + 1 :]
            word = (inserted, replaced, deleted)[rng.integers(3)]
        return word

    def counts(words):
        histograms = np.zeros((len(words), 512), "f4")
        for row, word in zip(histograms, (f"<{word}>" for word in words), strict=True):
            for gram in (word[i : i + n] for n in (2, 3) for i in range(len(word) - n + 1)):
                row[crc32(gram.encode()) % 512] += 1
        return histograms

    return counts([mistyped(word) for word in words[:PROBES]]), counts(words)


def _patches(rng, share):
    """Patches of photographs that do not overlap. A probe is turned, scaled, moved and noisy."""
    paths = sorted((share / "backgrounds").glob("*_by_*.jpg"))
    photos = [ImageOps.fit(Image.open(path).convert("L"), (1280, 960)) for path in paths]
    photo = gaussian_filter(np.vstack(photos).astype("f4"), 1)
    centres = np.mgrid[24 : len(photo) - 24 : 16, 24:1256:16].reshape(2, -1).T
    offsets = np.mgrid[-7:8:1.25, -7:8:1.25].reshape(2, -1)

    def cut(centres, warps):
        places = np.moveaxis(centres[..., None] + warps @ offsets, 1, 0)
        patches = map_coordinates(photo, places, order=1)
        return patches - patches.mean(axis=1, keepdims=True)

    references = cut(centres, np.eye(2))
    most_contrast = np.argsort(-references.std(axis=1))[:REFERENCES]
    chosen = rng.permutation(most_contrast)
    moved = centres[chosen[:PROBES]] + rng.normal(0, 0.6, (PROBES, 2))
    probes = cut(moved, np.eye(2) + rng.normal(0, 0.08, (PROBES, 2, 2)))
    return probes + rng.normal(0, 1, probes.shape).astype("f4"), references[chosen]


def galleries(share):
    """Yield (name, matrix of cosines)."""
    for name, make in (("syllables", _syllables), ("words", _words), ("patches", _patches)):
        probes, references = make(np.random.default_rng(0), share)
        yield name, unit(probes) @ unit(references).T
