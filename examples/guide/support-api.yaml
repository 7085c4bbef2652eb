openapi: 3.1.0
info: { title: Shop support, version: "1" }
paths:
  /my/orders:
    get:
      operationId: list_orders
      summary: The orders of the customer who is signed in.
  /tickets/{ticket_id}:
    get:
      operationId: get_ticket
      summary: A support ticket with its replies.
      parameters:
        - { name: ticket_id, in: path, required: true, schema: { type: string } }
  /refunds:
    post:
      operationId: create_refund
      summary: Refunds an order to the card that paid for it.
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Refund" }
components:
  schemas:
    Refund:
      type: object
      properties:
        order_id: { type: string }
        amount: { type: integer, description: In cents. }
        reason: { type: string, enum: [damaged, late, goodwill] }
