"""Writes the reference shapes that the PDF reader compares drawn glyphs with.

    pip install fonttools numpy
    python tools/glyph_references.py ROOT

ROOT is `/`, or a folder into which the Debian packages named in `server/library/pdf/shapes/LICENSE_FONTS` were
unpacked. `silhouette.rs` draws a glyph as `silhouette` does here, and `references.rs` reads what `record` writes.
"""

import io
import string
import struct
import sys
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from fontTools.agl import toUnicode
from fontTools.cffLib import CFFFontSet
from fontTools.pens.basePen import decomposeQuadraticSegment
from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.t1Lib import T1Font
from fontTools.ttLib import TTFont
from numpy.typing import NDArray

Array = NDArray[np.float64]

REPOSITORY = Path(__file__).parent.parent
OUTPUT = REPOSITORY / "server/library/pdf/shapes/references.bin"
SIDE = 16
SCANS_PER_ROW = 4
CURVE_STEPS = 4
BLUR_WEIGHTS = [0.054, 0.244, 0.403, 0.244, 0.054]
BLUR = sum(weight * np.eye(SIDE, k=offset - 2) for offset, weight in enumerate(BLUR_WEIGHTS))

LETTERS = string.ascii_letters + string.digits
PUNCTUATION = string.punctuation + "‘’“”–—†‡§¶•…ﬀﬁﬂﬃﬄı´¨¯ˆ˜˙ˇ˘¸"
GREEK = "αβγδεϵζηθϑκλµνξπρστυφϕχψωΓΔΘΛΞΠΣΦΨΩ"
SIGNS = "−±∓×÷·°′″≤≥⩽⩾≦≧≠≈≃≅∼≡∝≪≫≲≳∞∂∇√∫∑∏∈∉⊂⊃⊆⊇∪∩∧∨∀∃∅⊥⊤∥⊕⊗⊙∘∗⋆→←↔↑↓⇒⇐⇔⟨⟩⌊⌋⌈⌉ℓℏ‰≺≻∠"
ORNAMENTS = "■□▲△▼▽◆◇●○★☆▶◀✓♀♂©®™€"
# These are what a font most often claims falsely, so each needs a shape to be held against.
WESTERN = "".join(map(chr, range(0xC0, 0x100))) + "¡¢£¤¥¦ª«¬²³¹º»¼½¾¿ŒœŠšŽžŸŁłƒ„‚‹›⁄˚"
TEXT = LETTERS + PUNCTUATION + GREEK + "−±×÷·°≤≥≈"
EVERYTHING = TEXT + SIGNS + ORNAMENTS + WESTERN

FONTS = {
    "STIXGeneral-Regular.otf": EVERYTHING,
    "LiberationSans-Regular.ttf": EVERYTHING,
    "latinmodern-math.otf": TEXT + SIGNS + ORNAMENTS,
    "STIXGeneral-Italic.otf": TEXT + WESTERN,
    "STIXGeneral-Bold.otf": TEXT + SIGNS + WESTERN,
    "FoxitSymbol.pfb": GREEK + SIGNS + PUNCTUATION + "©®™",
    "lmsy10.pfb": string.ascii_uppercase + SIGNS + "{}|•†‡§¶○",
    "lmex10.pfb": "|∥",
    "LiberationSerif-Regular.ttf": TEXT + SIGNS + ORNAMENTS,
    "DejaVuSans.ttf": TEXT + SIGNS + ORNAMENTS,
    "texgyretermes-math.otf": GREEK + SIGNS + PUNCTUATION,
    "texgyrepagella-math.otf": TEXT + SIGNS,
    "STIXGeneral-BoldItalic.otf": TEXT,
    "LiberationSerif-Italic.ttf": TEXT,
    "LiberationSans-Bold.ttf": TEXT,
    "LiberationSans-Italic.ttf": TEXT,
    "LiberationSans-BoldItalic.ttf": LETTERS,
    "lmroman10-italic.otf": TEXT,
    "lmroman10-bold.otf": TEXT,
    "lmroman7-regular.otf": TEXT,
    "lmmono10-regular.otf": TEXT,
    "lmsans10-regular.otf": TEXT,
    "texgyrecursor-regular.otf": LETTERS + PUNCTUATION,
    "texgyreheroscn-bold.otf": LETTERS,
    "texgyreadventor-regular.otf": LETTERS,
    "texgyrepagella-italic.otf": TEXT,
    "Carlito-Regular.ttf": TEXT,
    "OpenSans-Regular.ttf": TEXT,
    "DejaVuSerif.ttf": TEXT,
    "DejaVuSansMono.ttf": LETTERS + PUNCTUATION,
    "EBGaramond12-Regular.otf": TEXT,
    "EBGaramond12-Italic.otf": LETTERS + "&",
    "CharisSIL-Regular.ttf": TEXT,
    "CharisSIL-Italic.ttf": TEXT,
    "Caladea-Italic.ttf": LETTERS,
    "lmromanslant10-regular.otf": LETTERS,
    "OpenSans-ExtraBold.ttf": LETTERS,
    "lmromancaps10-regular.otf": string.ascii_lowercase,
}
# Their Greek is also kept slanted by this much, as publishers' fonts slant it.
SLANTED = {
    "LiberationSerif-Regular.ttf": 0.22,
    "FoxitSymbol.pfb": 0.22,
    "texgyretermes-math.otf": 0.15,
    "latinmodern-math.otf": 0.15,
    "EBGaramond12-Regular.otf": 0.11,
    "CharisSIL-Regular.ttf": 0.11,
}
MATH_STYLES = ("ITALIC", "BOLD ITALIC", "SCRIPT", "DOUBLE-STRUCK")
# TeX hangs its large operators and brackets from the baseline.
HANGING = "∑∏∫√()[]{}⟨⟩"
# Forms of one character. `characters.rs` folds a claim in the same way.
VARIANTS = {"ϵ": "ε", "ϑ": "θ", "ϕ": "φ", "μ": "µ", "⩽": "≤", "⩾": "≥", "≦": "≤", "≧": "≥", "∗": "*", "~": "∼"}
# Glyph names that the Adobe Glyph List lacks, or gives to a twin of the character.
NAMES = {
    "openbullet": "∘",
    "circlecopyrt": "○",
    "prime": "′",
    "Delta": "Δ",
    "Omega": "Ω",
    "vextendsingle": "|",
    "vextenddouble": "∥",
}


@dataclass
class Silhouette:
    coverage: Array
    bottom: float
    top: float
    width: float

    def pattern(self) -> Array:
        blurred = (BLUR @ self.coverage @ BLUR).ravel()
        return np.asarray(blurred - blurred.mean())


def edges_of(commands: list[tuple[str, Any]]) -> Array:
    """Straight edges, as rows of x, y, x, y."""
    edges: list[tuple[float, ...]] = []
    start = here = (0.0, 0.0)
    for command, points in commands:
        curves = [points]
        if command == "moveTo":
            start = here = points[0]
            continue
        if command in ("closePath", "endPath"):
            curves = [[start]]
        elif command == "qCurveTo":
            if points[-1] is None:
                start = here = ((points[0][0] + points[-2][0]) / 2, (points[0][1] + points[-2][1]) / 2)
                points = (*points[:-1], start)
            curves = decomposeQuadraticSegment(points)
        for curve in curves:
            controls = [complex(*point) for point in (here, *curve)]
            steps = 1 if len(curve) == 1 else CURVE_STEPS
            for step in range(1, steps + 1):
                row = controls
                while len(row) > 1:
                    row = [a + (b - a) * step / steps for a, b in zip(row, row[1:], strict=False)]
                edges.append((*here, row[0].real, row[0].imag))
                here = (row[0].real, row[0].imag)
    return np.array(edges, dtype=float).reshape(-1, 4)


def silhouette(edges: Array) -> Silhouette:
    """Fills edges that are measured in em, centred in their box, which is padded to at most 2:1."""
    xs, ys = edges[:, ::2], edges[:, 1::2]
    width, height = xs.max() - xs.min(), ys.max() - ys.min()
    x = ((xs - (xs.max() + xs.min()) / 2) / max(width, height / 2) + 0.5) * SIDE
    y = ((ys - (ys.max() + ys.min()) / 2) / max(height, width / 2) + 0.5) * SIDE * SCANS_PER_ROW
    scans = np.arange(SIDE * SCANS_PER_ROW) + 0.5
    edge, scan = np.nonzero((y.min(axis=1)[:, None] <= scans) & (scans < y.max(axis=1)[:, None]))
    rise = y[edge, 1] - y[edge, 0]
    crossing = np.clip(x[edge, 0] + (scans[scan] - y[edge, 0]) / rise * (x[edge, 1] - x[edge, 0]), 0, SIDE)
    column = crossing.astype(int)
    windings = np.zeros((SIDE * SCANS_PER_ROW, SIDE + 2))
    np.add.at(windings, (scan, column), np.sign(rise) * (1 - (crossing - column)))
    np.add.at(windings, (scan, column + 1), np.sign(rise) * (crossing - column))
    inked = np.minimum(np.abs(windings.cumsum(axis=1)), 1)[:, :SIDE]
    return Silhouette(inked.reshape(SIDE, SCANS_PER_ROW, SIDE).mean(axis=1), ys.min(), ys.max(), width)


def distance(a: Silhouette, b: Silhouette) -> float:
    first, second = a.pattern(), b.pattern()
    likeness = first @ second / np.linalg.norm(first) / np.linalg.norm(second)
    place = 0.5 * abs(a.bottom - b.bottom) + 0.5 * abs(a.top - b.top) + 0.25 * abs(a.width - b.width)
    return float(1 - likeness + place)


def styled_letters() -> Iterator[tuple[str, int]]:
    """The letters of formulas, each with the plain letter that it stands for."""
    for code in [*range(0x1D400, 0x1D7CC), *map(ord, "ℂℕℙℚℝℤℬℰℱℋℐℒℳℛ")]:
        name = unicodedata.name(chr(code), "").removeprefix("MATHEMATICAL ")
        plain = unicodedata.normalize("NFKC", chr(code)).replace("μ", "µ")
        is_wanted = plain in GREEK or plain in string.ascii_uppercase or name.startswith("ITALIC")
        if name.startswith(MATH_STYLES) and is_wanted and plain in LETTERS + GREEK:
            yield plain, code


def open_font(path: Path) -> tuple[dict[int, str], Any, int]:
    """The glyph's name for each character, the glyphs, and the units to an em."""
    if path.suffix != ".pfb":
        font = TTFont(path)
        return font.getBestCmap(), font.getGlyphSet(), font["head"].unitsPerEm
    if path.name.startswith("Foxit"):
        # Despite its suffix, this is a bare CFF font.
        fonts = CFFFontSet()
        fonts.decompile(io.BytesIO(path.read_bytes()), None)
        strings = fonts[0].CharStrings
        glyphs = {name: strings[name] for name in fonts[0].charset}
    else:
        glyphs = T1Font(path, encoding="latin-1").getGlyphSet()
    characters = {name: NAMES.get(name) or toUnicode(name) for name in glyphs}
    return {ord(character): name for name, character in characters.items() if len(character) == 1}, glyphs, 1000


def drawings(path: Path, characters: str) -> Iterator[tuple[str, Array]]:
    names, glyphs, units = open_font(path)

    def draw(name: str) -> Array:
        pen = DecomposingRecordingPen(glyphs)
        glyphs[name].draw(pen)
        return np.asarray(edges_of(pen.value) / units)

    for character in characters + ("μ" if "µ" in characters else ""):
        if ord(character) not in names:
            continue
        edges = draw(names[ord(character)])
        yield character, edges
        if character in GREEK + "∂" and path.name in SLANTED:
            yield character, edges + SLANTED[path.name] * edges[:, [1, 1, 3, 3]] * [1, 0, 1, 0]
        # Publishers' symbol fonts draw their signs wider than text fonts do, and their Greek larger.
        if character in "+−=±×<>≤≥∼≈" + GREEK and path.name == "STIXGeneral-Regular.otf":
            yield character, edges * 1.15
        if character in string.ascii_uppercase and path.name == "LiberationSans-Regular.ttf":
            yield character.lower(), edges * 0.75
    if path.name.startswith(("EBGaramond12", "texgyrepagella-italic")):
        for digit in string.digits:
            for suffix in (".oldstyle", ".osf", ".lf"):
                name = unicodedata.name(digit).removeprefix("DIGIT ").lower() + suffix
                if name in glyphs:
                    yield digit, draw(name)
    if path.name in ("latinmodern-math.otf", "STIXGeneral-Regular.otf"):
        for plain, code in styled_letters():
            if code in names:
                yield plain, draw(names[code])
    if path.name == "latinmodern-math.otf":
        # TeX's prime is large, and is made small by being set as a superscript.
        yield "′", draw("minute.st")
        for character in HANGING:
            for suffix in ("", ".v1", ".v2", ".v4", ".v6", ".v7"):
                name = names[ord(character)] + suffix
                if name in glyphs and (suffix or character in "∑∏∫√"):
                    edges = draw(name)
                    drop = edges[:, 1::2].max() - (0 if character in "∑∏∫" else 0.04)
                    yield character, edges - drop * np.array([0, 1, 0, 1])


def record(character: str, shape: Silhouette) -> bytes:
    """The character, the box in thousandths of an em, the pattern's length, and two pixels to a byte."""
    levels = np.rint(shape.coverage * 15).astype(np.uint8).ravel()
    stored = Silhouette(levels.reshape(SIDE, SIDE).astype(float), shape.bottom, shape.top, shape.width)
    measures = [shape.bottom * 1000, shape.top * 1000, shape.width * 1000, np.linalg.norm(stored.pattern()) * 100]
    pixels = levels[:128] | levels[128:] << 4
    return struct.pack("<H4h", ord(character), *(round(measure) for measure in measures)) + bytes(pixels)


def main(root: Path) -> None:
    paths = {path.name: path for path in sorted((root / "usr/share").glob("**/fonts/**/*.*"))}
    paths["FoxitSymbol.pfb"] = REPOSITORY / "static/vendor/pdfjs/FoxitSymbol.pfb"
    kept: dict[str, list[Silhouette]] = {}
    for name, characters in FONTS.items():
        for drawn, edges in drawings(paths[name], characters):
            character, shape = VARIANTS.get(drawn, drawn), silhouette(edges)
            others = kept.setdefault(character, [])
            # A shape close to one that is already kept adds nothing. Signs are named, so they need finer steps.
            spacing = 0.04 if character in GREEK + SIGNS + "=+<>" else 0.07
            if all(distance(shape, other) > spacing for other in others):
                others.append(shape)
    records = [record(character, shape) for character in sorted(kept) for shape in kept[character]]
    OUTPUT.write_bytes(b"".join(records))
    print(f"{len(records)} shapes of {len(kept)} characters, {OUTPUT.stat().st_size} bytes")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
