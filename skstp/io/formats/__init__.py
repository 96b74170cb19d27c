"""One module for each file format of tubes. `skstp.io.tubes` chooses among them."""
