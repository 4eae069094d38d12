showSummary();
showCauses();
showClocks();
showExpiries();
if (CONNECTIONS_ONLY) document.querySelector(".pictures").remove();
showTable();
