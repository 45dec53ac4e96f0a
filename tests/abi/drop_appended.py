"""drop_appended.py BASELINE CURRENT: cuts each struct of CURRENT that may grow back to its size in
BASELINE. abidiff's own suppression for appended fields would hide other changes to the struct."""

import sys
from xml.etree import ElementTree

# Callers hold this one by value, and the library fills all of it.
FIXED = {"ascq_attrs"}


def growing_structs(tree):
    for struct in tree.iter("class-decl"):
        first = struct.find("data-member/var-decl")
        if first is not None and first.get("name") == "struct_size":
            yield struct


def field_names(struct):
    return [field.get("name") for field in struct.findall("data-member/var-decl")]


def main(baseline, current):
    olds = {old.get("name"): old for old in growing_structs(ElementTree.parse(baseline))}
    tree = ElementTree.parse(current)
    for struct in growing_structs(tree):
        old = olds.get(struct.get("name"))
        if old is None or struct.get("name") in FIXED:
            continue
        kept = field_names(old)
        if field_names(struct)[: len(kept)] != kept:
            continue
        # A field in the old struct's padding stays, as a change: old callers leave it undefined.
        for member in struct.findall("data-member")[len(kept) :]:
            if int(member.get("layout-offset-in-bits")) >= int(old.get("size-in-bits")):
                struct.remove(member)
                struct.set("size-in-bits", old.get("size-in-bits"))
    tree.write(current)


if __name__ == "__main__":
    main(*sys.argv[1:])
