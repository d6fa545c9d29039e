"""Reading PDFs, images and Office files, in a process of their own."""
