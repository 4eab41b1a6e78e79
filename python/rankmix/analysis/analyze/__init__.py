"""`analyze`: one answer for any data, by the method that suits it."""
