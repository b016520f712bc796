"""The vocabularies that classes are referred to."""

GLOSSARY = "ICOMOS-ISCS Illustrated glossary on stone deterioration patterns"
THESAURUS = "Getty Art & Architecture Thesaurus"
AAT = "http://vocab.getty.edu/aat/"
