"""A graph in which a person checks an invoice's record against its document."""

INVOICES = """
name: Invoices
state:
  scan: {type: file}
  invoice:
    type: object
    schema:
      type: object
      required: [vendor, number, date, total, currency, lines]
      properties:
        vendor: {type: string}
        number: {type: string}
        date: {type: string, format: date}
        total: {type: number, minimum: 0}
        currency: {enum: [EUR, USD]}
        lines:
          type: array
          items:
            type: object
            required: [description, amount]
            properties: {description: {type: string}, amount: {type: number}}
  verdict: {type: object}
nodes:
  check: {kind: approval, message: Check this invoice, show: [scan], edit: [invoice], into: verdict}
edges:
  - {from: START, to: check}
  - {from: check, to: END, route: approve}
  - {from: check, to: END, route: reject}
"""


def invoice(**changes):
    lines = [{"description": "Copy paper, 20 reams", "amount": 90.0}, {"description": "Toner", "amount": 35}]
    head = {"vendor": "Example Supplies Ltd", "number": "0412", "date": "2026-11-04"}
    return {**head, "total": 12.5, "currency": "EUR", "lines": lines, **changes}
