showSummary();
showNews();
showWork();
showCauses();
if (CONNECTIONS_ONLY) {
  document.querySelector(".pictures").remove();
} else {
  showClocks();
  showExpiries();
  showExpiryList();
  showUnlisted();
}
showTable();
