<?xml version="1.0" encoding="UTF-8"?>
<oai_dc:dc xmlns:oai_dc="http://www.openarchives.org/OAI/2.0/oai_dc/" xmlns:dc="http://purl.org/dc/elements/1.1/">
  <dc:title>{{ title }}</dc:title>
{% if creator %}
  <dc:creator>{{ creator }}</dc:creator>
{% endif %}
{% for one in classes %}
  <dc:subject>{{ one.term }}</dc:subject>
{% endfor %}
  <dc:description>A survey of visible damage, with {{ count }} defects, of which {{ review.predicted }} are unreviewed predictions{% if box_count %} and {{ box_count }} are marked by a box, not an outline{% endif %}.</dc:description>
  <dc:date>{{ survey.date or today }}</dc:date>
  <dc:type>Dataset</dc:type>
  <dc:format>application/geopackage+sqlite3</dc:format>
  <dc:identifier>{{ identifier }}</dc:identifier>
  <dc:source>{{ survey.image.name }}</dc:source>
  <dc:language>en</dc:language>
{% if survey.building %}
  <dc:coverage>{{ survey.building }}</dc:coverage>
{% endif %}
{% if bounds %}
  <dc:coverage>westlimit={{ bounds[0] }}; southlimit={{ bounds[1] }}; eastlimit={{ bounds[2] }}; northlimit={{ bounds[3] }}</dc:coverage>
{% endif %}
{% if licence %}
  <dc:rights>{{ licence }}</dc:rights>
{% endif %}
</oai_dc:dc>
