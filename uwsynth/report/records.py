"""Present an evaluation as JSON or CSV."""

import csv
import io
import json
from typing import Any

from uwsynth.evaluation.folders import ScoredFolder
from uwsynth.evaluation.summary import Evaluation
from uwsynth.evaluation.white_points import WHITE_KEY
from uwsynth.metrics.intervals import Estimate

# With the byte-order mark, a spreadsheet reads names as UTF-8.
CSV_ENCODING = "utf-8-sig"
CSV_SIGNATURE = b'"uwsynth_version","folder","image",'
_FORMULA_STARTS = ("=", "+", "-", "@")


def to_json(evaluation: Evaluation) -> str:
    """Return an evaluation as JSON. A single folder's fields are at the top level, and several are in "folders"."""
    report: dict[str, Any] = {
        "uwsynth_version": evaluation.version,
        "variants": evaluation.variants,
        "resized_to": evaluation.resized_to,
        "reference": evaluation.reference and str(evaluation.reference),
        "warnings": evaluation.warnings,
    }
    if evaluation.white:
        report["white"] = {"file": str(evaluation.white), "count": len(evaluation.folders[0].column(WHITE_KEY))}
    if evaluation.real:
        report["real"] = _folder_identity(evaluation.real)
    if scored := evaluation.detections:
        report["detection"] = {
            "detections": str(scored.detections),
            "labels": str(scored.labels),
            "count": scored.images,
            "file_list_sha256": scored.file_list_sha256,
            "map50": scored.precision.map50,
            "map": scored.precision.map,
            "classes": {category: each._asdict() for category, each in scored.precision.classes.items()},
        }
    folders = list(map(_folder_results, evaluation.folders, evaluation.differences, evaluation.realism))
    if folders:
        report |= folders[0] if len(folders) == 1 else {"folders": folders}
    return json.dumps(report, indent=2, allow_nan=False)


def to_csv(evaluation: Evaluation) -> str:
    """Return CSV with a row for each image. Each row repeats the variants and file list, so files can be joined."""
    variants = " ".join(f"{name}={variant}" for name, variant in evaluation.variants.items())
    rows = []
    for folder in evaluation.folders:
        terms = {
            "variants": variants,
            "resized_to": evaluation.resized_to,
            "file_list": f"sha256:{folder.file_list_sha256}",
        }
        # The slash keeps a folder called 007 or 1-2 from becoming a number or a date.
        place = f"{folder.path if folder.path.is_dir() else folder.path.parent}/"
        for row in _image_rows(folder):
            start = {"uwsynth_version": evaluation.version, "folder": _as_text(place)}
            rows.append(start | row | {"image": _as_text(row["image"])} | terms)
    stream = io.StringIO()
    writer = csv.DictWriter(stream, list(rows[0]), quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return stream.getvalue()


def _as_text(name: str) -> str:
    """Put "./" before a path that a spreadsheet would take for a formula. It still names the same file."""
    return f"./{name}" if name.startswith(_FORMULA_STARTS) or name[0].isspace() else name


def _folder_identity(folder: ScoredFolder) -> dict[str, Any]:
    return {
        "folder": str(folder.path),
        "count": len(folder.images),
        "sizes": folder.sizes,
        "file_list_sha256": folder.file_list_sha256,
    }


def _folder_results(
    folder: ScoredFolder, differences: dict[str, Estimate], realism: dict[str, Estimate]
) -> dict[str, Any]:
    fields = _folder_identity(folder)
    for name, estimates in {"mean": folder.means(), "difference": differences, "realism": realism}.items():
        if estimates:
            fields[name] = {metric: each.value for metric, each in estimates.items()}
            fields[f"{name}_margin95"] = {metric: each.margin for metric, each in estimates.items()}
    return fields | {"images": _image_rows(folder)}


def _image_rows(folder: ScoredFolder) -> list[dict[str, Any]]:
    """Every row has every key. An image with no white points has None for their angle."""
    keys = dict.fromkeys(folder.metrics)
    return [
        {"image": name, "width": image.width, "height": image.height, **keys, **image.all_scores}
        for name, image in folder.images.items()
    ]
