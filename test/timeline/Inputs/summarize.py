"""Checks the shape of a Chrome trace, and prints one line for each slice and each arrow."""
import json
import sys

with open(sys.argv[1], encoding="utf-8") as file:
    events = json.load(file)["traceEvents"]
tracks = {e["tid"]: e["args"]["name"] for e in events if e["ph"] == "M"}
slices = sorted((e for e in events if e["ph"] == "X"), key=lambda e: e["ts"])
ROUNDING = 0.002

ends = {}
for e in slices:
    if e["cat"] != "call":
        assert e["ts"] >= ends.get(e["tid"], 0) - ROUNDING, f"slices of one queue overlap: {e}"
        ends[e["tid"]] = e["ts"] + e["dur"]
    print(f"[{tracks[e['tid']]}] {e['name']!a} {json.dumps(e['args'])}")


def slice_at(end):
    around = [
        e
        for e in slices
        if e["tid"] == end["tid"] and e["ts"] - ROUNDING <= end["ts"] <= e["ts"] + e["dur"]
    ]
    return f"[{tracks[end['tid']]}] {around[-1]['name']}"


starts = {e["id"]: e for e in events if e["ph"] == "s"}
for finish in (e for e in events if e["ph"] == "f"):
    start = starts[finish["id"]]
    assert start["ts"] <= finish["ts"], f"an arrow points back in time: {finish}"
    print(f"arrow {slice_at(start)} -> {slice_at(finish)}")
