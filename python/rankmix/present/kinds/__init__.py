"""The wording of each kind of finding. Every module here is loaded with `rankmix.present`."""
