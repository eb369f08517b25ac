"""Chinese and Japanese names in the figures, on a machine with a font for them and on one without."""

import io
import warnings

import matplotlib
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from helpers import run
from matplotlib import font_manager

import simrec
from simrec.report import fonts, gallery
from simrec.report.page import all_figures

NAME = "人気"


@pytest.fixture(scope="module")
def results(small_log):
    return run({"data": {"source": str(small_log)}, "policies": {NAME: {"model": "mostpop"}, "b": {"model": "random"}}})


@pytest.fixture
def installed(monkeypatch):
    """The machine's font files, which are none at first. Only matplotlib's own fonts are left beside them."""
    files = []
    own = [font for font in font_manager.fontManager.ttflist if font.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: files)
    fonts._cover.cache_clear()
    yield files
    fonts._cover.cache_clear()


def write_font(path):
    """Write a font in which each letter of the name is a triangle."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 800))
    pen.lineTo((900, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    builder = FontBuilder(1000, isTTF=True)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(letter): "triangle" for letter in NAME})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Triangles", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


def draw_radar(results, folder):
    """Draw one figure as a report does and as a notebook does, and fail on any warning."""
    with warnings.catch_warnings(action="error"):
        gallery.save(all_figures(results), results, folder, lambda tasks: {"radar": tasks["radar"]()})
        simrec.figures(results, "radar")["radar"].savefig(io.BytesIO(), format="png", bbox_inches="tight")


def test_without_a_font_there_is_one_note_and_no_warning(results, installed, tmp_path, caplog):
    draw_radar(results, tmp_path)
    assert simrec.summary(results).count("No font on this machine") == 1
    assert caplog.text.count("No font on this machine") == 1


def test_a_newly_installed_font_draws_the_names(results, installed, tmp_path, monkeypatch, caplog):
    installed.append(write_font(tmp_path / "triangles.ttf"))
    monkeypatch.setattr(fonts, "quietly", warnings.catch_warnings)  # so that matplotlib reports each box
    draw_radar(results, tmp_path)
    assert "No font" not in simrec.summary(results) + caplog.text
