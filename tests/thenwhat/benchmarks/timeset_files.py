"""A tiny article in TimeSET's format."""

TEXT = (
    "Road shut\nMonday, May 4, 2020\nPolice closed the road after the river flooded. It rained.\n"
)


def write_article(folder, more_lines=""):
    folder.mkdir(parents=True)
    (folder / "road.txt").write_text(TEXT)
    lines = []
    for number, word in enumerate(["closed", "flooded", "rained", "shut"], start=1):
        start = TEXT.index(word)
        lines.append(f"T1{number}\tevent {start} {start + len(word)}\t{word}")
        lines.append(f"E{number}\tevent:T1{number} ")
    lines += [
        "R1\tAFTER Arg1:E2 Arg2:E1\t",
        "R2\tAFTER Arg1:E3 Arg2:E2\t",
        "R3\tCOEX Arg1:E1 Arg2:E4\t",
    ]
    (folder / "road.ann").write_text("\n".join(lines) + "\n" + more_lines)
