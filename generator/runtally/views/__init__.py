"""Figures worked out from priced calls: typed values, with no markup."""
