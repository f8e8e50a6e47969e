"""How a bundle does on labelled images, alone or against another. Needs no torch."""
