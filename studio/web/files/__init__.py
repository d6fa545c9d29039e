"""Files on a page: previewing, downloading and uploading them."""
