"""Excel workbooks.

openpyxl reads the values. A workbook is never saved through it, since it drops what it does not
know. The XML is changed in place, and every part that needs no change is copied as it is.
"""
