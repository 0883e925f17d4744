"""Files of translations, with what real ones hold."""

PO = r"""# A header comment
msgid ""
msgstr ""
"Language: de\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\n"

#. A verb
#: menu.c:3
msgctxt "menu"
msgid "Open"
msgstr ""
"Öff"
"nen"


msgctxt "state"
msgid "Open"
msgstr   "Offen"

#, c-format
msgid "%d file"
msgid_plural "%d files"
msgstr[0] "%d Datei"
msgstr[1] "%d Dateien"

#, fuzzy
#| msgid "Shut"
msgid "Close"
msgstr "Schließen"

# Ask about this one
#: main.c:9
#, c-format
msgid "  Can't read \"%s\":\tretry\n"
msgstr ""

msgid "%d day"
msgid_plural "%d days"
msgstr[0] ""
msgstr[1] ""

msgid "translator-credits"
msgstr ""

#. Kept for later
#: old.c:1
#~ msgid "Quit"
#~ msgstr "Beenden"

#~ msgid "Gone"
#~ msgstr ""

msgid "last"
msgstr ""
"""

XLIFF_1 = """<?xml version="1.0" encoding="UTF-8"?>
<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
  <file original="app" source-language="en" target-language="de" datatype="html">
    <body>
      <!-- A comment -->
      <trans-unit id="done">
        <source><g id="1">Save</g> <x id="INTERPOLATION" equiv-text="{{name}}"/> now</source>
        <target><x id="INTERPOLATION" equiv-text="{{name}}"/> jetzt <g id="1">speichern</g></target>
        <alt-trans><source>Save</source><target>Sichern</target></alt-trans>
      </trans-unit>
      <trans-unit id="absent">
        <source>Do <g id="1">my <bpt id="2">&lt;i&gt;</bpt>job<ept id="2">&lt;/i&gt;</ept></g> of <x id="3"/></source>
        <note>A note</note>
      </trans-unit>
      <trans-unit id="empty"><source><![CDATA[a < b]]></source><target/></trans-unit>
      <trans-unit id="copied"><source>Copy</source><target state="needs-translation">Copy</target></trans-unit>
      <trans-unit id="draft"><source>Cut</source><target state="needs-review-translation">Schnitt</target></trans-unit>
      <group translate="no">
        <trans-unit id="brand"><source>Acme</source><target>Acme</target></trans-unit>
        <trans-unit id="code"><source>init</source></trans-unit>
      </group>
      <trans-unit id="divided">
        <source>One. Two.</source>
        <seg-source><mrk mtype="seg" mid="1">One.</mrk> <mrk mtype="seg" mid="2">Two.</mrk></seg-source>
        <target><mrk mtype="seg" mid="1">Eins.</mrk> <mrk mtype="seg" mid="2"/></target>
      </trans-unit>
    </body>
  </file>
</xliff>
"""

XLIFF_2 = """<?xml version="1.0" encoding="UTF-8"?>
<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en-US" trgLang="de-DE">
  <file id="f">
    <unit id="u">
      <notes><note>A note</note></notes>
      <segment state="final">
        <source>Press <ph id="1"/> &amp; wait.</source>
        <target><ph id="1"/> drücken &amp; warten.</target>
      </segment>
      <ignorable><source> </source></ignorable>
      <segment>
        <source>Then <pc id="2">go</pc>.</source>
      </segment>
    </unit>
    <unit id="draft"><segment state="initial"><source>Cut</source><target>Schnitt</target></segment></unit>
    <unit id="brand" translate="no"><segment><source>Acme</source></segment></unit>
  </file>
</xliff>
"""
