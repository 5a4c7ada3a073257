"""What banks and traders print, in six languages."""

from typing import NamedTuple


class Language(NamedTuple):
    """Each of the texts is a list, with | between its items."""

    marks: str
    """Between thousands, and before the cents."""
    dates: str
    headings: str
    """Date, value date, description, reference, debit, credit, amount, balance, quantity, price, tax."""
    labels: str
    """Statement, invoice, brought forward, carried forward, total, page, account, continued."""
    payments: str
    small_print: str


LANGUAGES = {
    "en": Language(
        ",.",
        "%d/%m/%Y|%d %b|%d %b %y|%b %d|%m/%d|%Y-%m-%d",
        "Date|Value date|Description|Reference|Money out|Money in|Amount|Balance|Qty|Unit price|VAT",
        "Statement of account|Invoice|Balance brought forward|Balance carried forward|Total|Page|Account|continued",
        "Card payment|Direct debit|Transfer to|Standing order|Cash withdrawal|Refund from|Cheque|Interest",
        "Please check this document and tell us within thirty days of any entry that you do not recognise. ",
    ),
    "us": Language(
        ",.",
        "%m/%d/%Y|%m/%d|%b %d, %Y|%d-%b-%Y",
        "Posting date|Trans. date|Transaction details|Check no.|Withdrawals|Deposits|Amount ($)|Running balance|Hours|"
        "Rate|Tax",
        "Account activity|Invoice|Previous balance|Subtotal|Totals|Page|Account number|continued",
        "POS PURCHASE|ACH DEBIT|WIRE TRANSFER|ATM WITHDRAWAL|ONLINE PAYMENT|PAYROLL|SERVICE FEE",
        "In case of errors or questions about your electronic transfers, call or write to us as soon as you can. ",
    ),
    "de": Language(
        ".,",
        "%d.%m.%Y|%d.%m.|%d.%m.%y",
        "Buchungstag|Wert|Verwendungszweck|Beleg|Soll|Haben|Betrag EUR|Saldo|Menge|Einzelpreis|MwSt.",
        "Kontoauszug|Rechnung|Übertrag|Übertrag|Summe|Seite|Konto|Fortsetzung",
        "Überweisung|Lastschrift|Kartenzahlung|Dauerauftrag|Gutschrift|Gebühr für Kontoführung",
        "Bitte prüfen Sie diesen Auszug und teilen Sie uns Einwendungen innerhalb von sechs Wochen mit. ",
    ),
    "fr": Language(
        " ,",
        "%d/%m/%Y|%d.%m|%d/%m/%y",
        "Date|Date de valeur|Libellé de l'opération|Réf.|Débit|Crédit|Montant|Solde|Qté|Prix unitaire|TVA",
        "Relevé de compte|Facture|Solde précédent|Solde à reporter|Total|Page|Compte|suite",
        "Virement reçu|Prélèvement|Paiement par carte|Retrait|Remise de chèque|Frais de tenue de compte",
        "Vérifiez ce relevé et signalez-nous toute erreur dans un délai de trente jours après sa réception. ",
    ),
    "es": Language(
        ".,",
        "%d/%m/%Y|%d-%m-%y",
        "Fecha|Fecha valor|Concepto|Referencia|Cargos|Abonos|Importe|Saldo|Cantidad|Precio|IVA",
        "Extracto de cuenta|Factura|Saldo anterior|Suma y sigue|Total|Página|Cuenta|continuación",
        "Transferencia|Recibo|Compra con tarjeta|Nómina|Comisión|Retirada de efectivo",
        "Revise este extracto y comuníquenos cualquier error en los treinta días siguientes a su recepción. ",
    ),
    "zh": Language(
        ",.",
        "%Y-%m-%d|%Y%m%d|%Y/%m/%d|%m月%d日",
        "交易日期|记账日期|摘要|凭证号|支出|收入|交易金额|余额|数量|单价|税率",
        "账户交易明细|销售清单|承前页|过次页|合计|页码|账号|续",
        "转账汇款|网上支付|消费|代发工资|现金支取|手续费|利息",
        "请核对以上交易记录。如有疑问请在三十日内与开户银行联系。",
    ),
}
FIRMS = "Marlow Bakery|Kestrel Telecom|Orchard & Vine|Müller Bau GmbH|Café Lumière|Northgate Fuel 24|J. Okafor|Tern Air"
CHINESE_FIRMS = "华东电力有限公司|明珠超市|王建国|长江物流股份有限公司|青山餐厅|新华贸易商行"
