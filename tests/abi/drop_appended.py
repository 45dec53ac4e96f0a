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


def main(baseline, current):
    sizes = {
        struct.get("name"): int(struct.get("size-in-bits"))
        for struct in growing_structs(ElementTree.parse(baseline))
        if struct.get("name") not in FIXED
    }
    tree = ElementTree.parse(current)
    for struct in growing_structs(tree):
        size = sizes.get(struct.get("name"))
        if size is None or int(struct.get("size-in-bits")) <= size:
            continue
        struct.set("size-in-bits", str(size))
        for member in struct.findall("data-member"):
            if int(member.get("layout-offset-in-bits")) >= size:
                struct.remove(member)
    tree.write(current)


if __name__ == "__main__":
    main(*sys.argv[1:])
