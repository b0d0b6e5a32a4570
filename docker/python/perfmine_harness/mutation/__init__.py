"""Makes wrong versions of the base. src/ecosystems/common/mutation chooses among them."""
