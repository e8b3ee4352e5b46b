#!/usr/bin/env bash
# Turn RGB-D scenes into pairs, train an enhancer, and score it.
# Usage: researcher.sh OUT [RGBD_DIR] [PAIRS] [STEPS]
set -euo pipefail
out=$1 scenes=${2:-$(dirname "$0")/rgbd}

uwsynth render "$scenes" -o "$out/pairs" --recipe natural --count "${3:-60}" --size 320x --val-fraction 0.2
uwsynth verify "$out/pairs"
uwsynth train hdagan "$out/pairs" -o "$out/run" --steps "${4:-40}"
uwsynth enhance "$out/pairs/val/underwater" -o "$out/enhanced" --model "$out/run"
uwsynth evaluate "$out/pairs/val/underwater" "$out/enhanced" --reference "$out/pairs/val/clear" --report "$out/report.html"
